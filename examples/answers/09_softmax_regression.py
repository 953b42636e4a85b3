"""Answers to 09_softmax_regression.ipynb. Paste each into its exercise's cell."""

# ruff: noqa: F821 (the answers use their notebook's names)

# %% Exercise 1
# A softmax predicts exactly one label. A song can have several instruments, and a meal
# no allergen, so each of those labels is a question of its own.
model_for = {
    "a song's language: English, Hindi or Zulu": "softmax",
    "a song's instruments: piano, drums, violin": "logistic",
    "a meal's allergens: nuts, milk": "logistic",
}


# %% Exercise 2
# Shifting a row changes no probability. After this shift, its largest term is 1.
def softmax(Z):
    exps = np.exp(Z - Z.max(axis=1, keepdims=True))
    return exps / exps.sum(axis=1, keepdims=True)


# %% Exercise 3
# Y picks one probability from each row: that of its true class.
def cross_entropy(P, y):
    return -np.mean(np.log(P[np.arange(len(y)), y]))


# %% Exercise 4
def train(X_train, y_train, X_val, y_val, eta, patience, max_epochs):
    X_b = np.c_[np.ones(len(X_train)), X_train]
    X_val_b = np.c_[np.ones(len(X_val)), X_val]
    Y = np.eye(y_train.max() + 1)[y_train]
    theta = np.zeros((X_b.shape[1], Y.shape[1]))
    lowest = np.inf
    for epoch in range(max_epochs):
        gradient = X_b.T @ (softmax(X_b @ theta) - Y) / len(X_b)
        theta = theta - eta * gradient
        loss = cross_entropy(softmax(X_val_b @ theta), y_val)
        if loss < lowest:
            lowest = loss
            best_epoch = epoch
            best_theta = theta
        elif epoch - best_epoch >= patience:
            break
    return best_theta
