"""Tunes a neural network on two cores, and stops poor runs early. Run it again to resume.

python examples/network.py [TRIALS]
"""

import sys

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

from likelier import Choice, Float, Int, Study

images, digits = load_digits(return_X_y=True)
train, valid, train_digits, valid_digits = train_test_split(images / 16, digits, random_state=0)

space = {
    "hidden_layer_sizes": Int(8, 128, log=True),
    "learning_rate_init": Float(1e-4, 0.3, log=True),
    "alpha": Float(1e-6, 1, log=True),
    "solver": Choice(["adam", "sgd"]),
    "momentum": Float(0, 0.95, when={"solver": "sgd"}),
}


def accuracy(trial):
    network = MLPClassifier(**trial.params, random_state=0)
    for epoch in range(1, 21):
        network.partial_fit(train, train_digits, classes=range(10))
        score = network.score(valid, valid_digits)
        trial.report(epoch, score)
        if trial.should_stop():
            break
    return score


study = Study(space, name="network", direction="maximize", seed=0)
study.optimize(accuracy, trials=int(sys.argv[1]) if sys.argv[1:] else 40, workers=2)
print(f"accuracy {study.best.value:.3f} with {study.best.params}")
print("what matters:", {name: round(share, 2) for name, share in study.importances().items()})
