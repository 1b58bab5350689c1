"""Trains a bilinear model that tells from a pair of vectors which of four relations holds."""

import numpy as np

from pyblasops import autograd as ag

RELATIONS, LEFT, RIGHT = 4, 6, 5


def scores(model, x, y):
    return ag.bilinear(x, y, model["weight"], model["bias"])


def cross_entropy(model, x, y, labels):
    shifted = scores(model, x, y)
    shifted = shifted - ag.stop_gradient(shifted.max(axis=1, keepdims=True))
    chosen = shifted[np.arange(len(labels)), labels]
    return ag.mean(ag.log(ag.exp(shifted).sum(axis=1)) - chosen)


def train(x, y, labels, steps=300, rate=0.5):
    """Gradient descent with momentum. The gradient is a dict, like the model."""
    model = {"weight": np.zeros((RELATIONS, LEFT, RIGHT)), "bias": np.zeros(RELATIONS)}
    velocity = dict.fromkeys(model, 0)
    loss_and_gradient = ag.value_and_grad(cross_entropy)
    for step in range(steps):
        loss, gradient = loss_and_gradient(model, x, y, labels)
        for name in model:
            velocity[name] = 0.9 * velocity[name] - rate * gradient[name]
            model[name] += velocity[name]
        if step % 100 == 0:
            print(f"step {step}: loss {loss:.3f}")
    return model


def main():
    rng = np.random.default_rng(0)
    truth = {
        "weight": rng.normal(size=(RELATIONS, LEFT, RIGHT)),
        "bias": rng.normal(size=RELATIONS),
    }
    x, y = rng.normal(size=(4000, LEFT)), rng.normal(size=(4000, RIGHT))
    labels = scores(truth, x, y).argmax(axis=1)

    model = train(x[:3000], y[:3000], labels[:3000])
    accuracy = np.mean(scores(model, x[3000:], y[3000:]).argmax(axis=1) == labels[3000:])
    print(f"right on {accuracy:.1%} of the pairs that were held out")
    assert accuracy > 0.93


if __name__ == "__main__":
    main()
