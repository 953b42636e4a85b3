"""How far a fitted model can be trusted: the statistics behind `summarize`."""
