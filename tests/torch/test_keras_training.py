"""Keras's `fit` gives the same logs, weights and optimiser state through fusejit as without."""

import functools

import numpy as np
import pytest
import torch
from keras_checks import X, Y, compare, fit, integers, keras, normal, sample, slow, stack

layers, optimizers, schedules = keras.layers, keras.optimizers, keras.optimizers.schedules

OPTIMIZERS = {
    name: getattr(optimizers, name)
    for name in dir(optimizers)
    if name[0].isupper()
    and name not in ("Optimizer", "LossScaleOptimizer", "MultiOptimizer")
    and not name.endswith("Map")
} | {
    "nesterov": lambda: optimizers.SGD(momentum=0.9, nesterov=True, weight_decay=0.1),
    "centered": lambda: optimizers.RMSprop(momentum=0.5, centered=True),
    "amsgrad": lambda: optimizers.Adam(amsgrad=True),
    "clipnorm": lambda: optimizers.SGD(clipnorm=0.1),
    "clipvalue": lambda: optimizers.SGD(clipvalue=0.1),
    "global_clipnorm": lambda: optimizers.SGD(global_clipnorm=0.1),
    "ema": lambda: optimizers.SGD(use_ema=True, ema_momentum=0.5, ema_overwrite_frequency=4),
    "accumulation": lambda: optimizers.SGD(gradient_accumulation_steps=2),
    "cosine": lambda: optimizers.SGD(
        schedules.CosineDecay(0.0, 4, warmup_target=0.1, warmup_steps=2)
    ),
    "exponential": lambda: optimizers.SGD(schedules.ExponentialDecay(0.1, 2, 0.5, staircase=True)),
    "piecewise": lambda: optimizers.SGD(
        schedules.PiecewiseConstantDecay([1, 3], [0.1, 0.05, 0.01])
    ),
    "polynomial": lambda: optimizers.SGD(schedules.PolynomialDecay(0.1, 3, cycle=True)),
    "restarts": lambda: optimizers.SGD(schedules.CosineDecayRestarts(0.1, 2)),
}


@pytest.mark.parametrize("name", sample(OPTIMIZERS, quick=("Adam", "accumulation")))
def test_optimizers(name):
    compare(lambda: stack(layers.Dense(4, "tanh"), optimizer=OPTIMIZERS[name]()))


IMAGES, SERIES, TOKENS = normal(24, 6, 6, 2), normal(24, 3, 2), integers(7, 24, 3)


class SelfAttention(layers.Layer):
    def build(self, shape):
        self.attention = layers.MultiHeadAttention(2, 3)
        self.attention.build(shape, shape)

    def call(self, x):
        return self.attention(x, x, use_causal_mask=True)


class Penalty(layers.Layer):
    def call(self, x):
        self.add_loss(keras.ops.mean(x**4))
        return x


def regularized():
    return layers.Dense(
        4,
        kernel_regularizer=keras.regularizers.L1L2(0.01, 0.01),
        activity_regularizer="l2",
        kernel_constraint=keras.constraints.MaxNorm(0.5),
        bias_constraint="non_neg",
    )


MODELS = {
    "convolution": lambda: (
        IMAGES,
        [
            layers.Conv2D(3, 3, padding="same", use_bias=False),
            layers.BatchNormalization(),
            layers.ReLU(),
            layers.MaxPooling2D(),
            layers.Flatten(),
        ],
    ),
    "separable": lambda: (
        IMAGES,
        [
            layers.SeparableConv2D(4, 3, strides=2, padding="same"),
            layers.Conv2DTranspose(2, 3, strides=2, padding="same"),
            layers.UpSampling2D(),
            layers.AveragePooling2D(3, padding="same"),
            layers.GlobalAveragePooling2D(),
        ],
    ),
    "attention": lambda: (
        TOKENS,
        [layers.Embedding(7, 4), SelfAttention(), layers.LayerNormalization(), layers.Flatten()],
    ),
    "masked": lambda: (TOKENS, [layers.Embedding(7, 4, mask_zero=True), layers.LSTM(3)]),
    "lstm": lambda: (SERIES, [layers.LSTM(3)]),
    "gru": lambda: (SERIES, [layers.Bidirectional(layers.GRU(3))]),
    "simple_rnn": lambda: (SERIES, [layers.Conv1D(2, 2, padding="causal"), layers.SimpleRNN(3)]),
    "penalties": lambda: (X, [regularized(), Penalty()]),
    "torch_module": lambda: (
        X,
        [
            layers.TorchModuleWrapper(
                torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4)),
                output_shape=(None, 4),
            )
        ],
    ),
}


@pytest.mark.parametrize("name", sample(MODELS, quick=("convolution", "penalties")))
def test_models(name):
    x = MODELS[name]()[0]
    build = lambda: stack(*MODELS[name]()[1], shape=x.shape[1:], dtype=x.dtype.name)  # noqa: E731
    compare(build, lambda model: (fit(model, x), model.predict(x, verbose=0)))


@slow
def test_stateful_rnn():
    def build():
        model = keras.Sequential([keras.Input((3, 2), 8), layers.SimpleRNN(1, stateful=True)])
        model.compile("sgd", "mse")
        return model

    def use(model):
        before = fit(model, SERIES)
        model.layers[0].reset_state()
        return before, fit(model, SERIES)

    compare(build, use)


def test_last_short_batch_validation_and_steps_per_execution():
    report = compare(
        lambda: stack(metrics=["mae"], steps_per_execution=2),
        lambda model: fit(model, X[:21], Y[:21], validation_data=(X[8:], Y[8:])),
    )
    assert "train_step" in str(report)
    assert "test_step" in str(report)


def classifier(outputs, activation, loss, **metrics):
    model = keras.Sequential([keras.Input((3,)), layers.Dense(outputs, activation)])
    model.compile("sgd", loss, **metrics)
    return model


def test_class_weights_and_auc():
    def build():
        metrics = ["accuracy", keras.metrics.Precision()]
        weighted = [keras.metrics.AUC()]
        return classifier(
            1, "sigmoid", "binary_crossentropy", metrics=metrics, weighted_metrics=weighted
        )

    compare(build, functools.partial(fit, y=np.float32(Y > 0), class_weight={0: 1.0, 1: 3.0}))


@slow
def test_sparse_labels_and_their_metrics():
    def build():
        metrics = [
            "accuracy",
            keras.metrics.SparseTopKCategoricalAccuracy(2),
            keras.metrics.MeanIoU(4, sparse_y_pred=False),
        ]
        return classifier(4, "softmax", "sparse_categorical_crossentropy", metrics=metrics)

    compare(build, functools.partial(fit, y=integers(4, 24), sample_weight=np.abs(X[:, 0])))


@slow
def test_one_hot_labels_and_their_metrics():
    def build():
        metrics = ["accuracy", keras.metrics.F1Score("macro"), keras.metrics.R2Score()]
        loss = keras.losses.CategoricalCrossentropy(label_smoothing=0.1)
        return classifier(4, "softmax", loss, metrics=metrics)

    compare(build, functools.partial(fit, y=np.eye(4, dtype=np.float32)[integers(4, 24)]))


@slow
def test_several_inputs_and_outputs():
    def build():
        inputs = {"b": keras.Input((3,), name="b"), "a": keras.Input((3,), name="a")}
        hidden = layers.Concatenate()([inputs["a"], 2 * inputs["b"]])
        model = keras.Model(inputs, [layers.Dense(1)(hidden), layers.Dense(3)(hidden)])
        model.compile("sgd", ["mse", "huber"], loss_weights=[1.0, 0.3], metrics=["mae", "mse"])
        return model

    x = {"b": X, "a": normal(24, 3, seed=5)}
    compare(build, lambda model: (fit(model, x, [Y, X]), model.predict(x, verbose=0)))


class Lengths(keras.utils.PyDataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return normal(4, 2 + index % 2, 2, seed=index), normal(4, 1, seed=index)


@slow
def test_py_dataset_of_changing_lengths():
    build = lambda: stack(layers.GlobalMaxPooling1D(), shape=(None, 2))  # noqa: E731
    compare(build, lambda model: fit(model, Lengths(), None))


@slow
def test_data_loader():
    rows = torch.utils.data.TensorDataset(torch.tensor(X), torch.tensor(Y))
    compare(stack, lambda model: fit(model, torch.utils.data.DataLoader(rows, 8), None))


def test_on_batch_methods_with_the_input_as_target():
    x, other = torch.tensor(X[:, :1]), torch.tensor(Y)

    def use(model):
        losses = [model.train_on_batch(x, y) for y in (x, other, x)]
        return losses, model.test_on_batch(x, other), model.predict_on_batch(x)

    compare(lambda: stack(shape=(1,)), use)


@slow
@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision(policy):
    def build():
        # The scale starts so high that the first steps overflow, and then grows again.
        optimizer = optimizers.LossScaleOptimizer(optimizers.SGD(), 2.0**17, dynamic_growth_steps=2)
        return stack(layers.Dense(4, "tanh", dtype=policy), optimizer=optimizer)

    epsilon = 2**-10 if policy == "mixed_float16" else 2**-7
    compare(build, functools.partial(fit, epochs=4), rtol=epsilon, atol=epsilon)


class Adversarial(keras.Model):
    """A step of its own, with two optimisers and a metric."""

    def __init__(self):
        super().__init__()
        self.maker, self.judge = stack(), stack(shape=(1,))
        self.judge_optimizer = optimizers.Adam()
        self.judge_optimizer.build(self.judge.trainable_weights)
        self.gap = keras.metrics.Mean(name="gap")
        self.built = True

    def call(self, x):
        return self.maker(x)

    def descend(self, loss, optimizer, weights):
        self.zero_grad()
        loss.backward()
        with torch.no_grad():
            optimizer.apply([each.value.grad for each in weights], weights)

    def train_step(self, data):
        x, y = data
        gap = torch.mean(self.judge(self.maker(x)).tanh() - self.judge(y).tanh())
        self.descend(gap, self.judge_optimizer, self.judge.trainable_weights)
        loss = -self.judge(self.maker(x)).mean()
        self.descend(loss, self.optimizer, self.maker.trainable_weights)
        self.gap.update_state(gap)
        return {"gap": self.gap.result(), "made": loss}


@slow
def test_custom_train_step():
    def build():
        model = Adversarial()
        model.compile("sgd", "mse")
        return model

    compare(build)
