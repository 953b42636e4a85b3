# Print the seconds that cv.glmnet takes on the problem that glmnet.py has written,
# and whether it finished within the limit.
suppressMessages(library(glmnet))

arguments <- commandArgs(trailingOnly = TRUE)
family <- arguments[2]
l1_ratio <- as.numeric(arguments[3])
is_quick <- as.logical(arguments[4])
limit <- as.numeric(arguments[5])

read <- function(name) {
  file <- file.path(arguments[1], name)
  readBin(file, "double", file.size(file) / 8)
}

y <- read("y")
folds <- read("folds")
lambdas <- read("lambdas")
X <- if (file.exists(file.path(arguments[1], "starts"))) {
  sparseMatrix(i = read("rows"), p = read("starts"), x = read("X"), index1 = FALSE,
               dims = c(length(y), length(read("starts")) - 1))
} else {
  matrix(read("X"), nrow = length(y))
}

clock <- function() if (is_quick) sum(proc.time()[1:2]) else as.numeric(Sys.time())

once <- function() {
  start <- clock()
  suppressWarnings(cv.glmnet(X, y, family = family, alpha = l1_ratio, lambda = lambdas,
                             foldid = folds, standardize = FALSE))
  clock() - start
}

# The first call also loads and compiles R code, so it counts only if it is long.
times <- tryCatch({
  setTimeLimit(elapsed = limit, transient = TRUE)
  once()
}, error = function(problem) {
  if (!grepl("time limit", conditionMessage(problem))) stop(problem)
  cat(limit, FALSE)
  quit()
})
if (times < 2) times <- replicate(if (times < 0.5) 3 else 1, once())
cat(if (is_quick) min(times) else median(times), TRUE)
