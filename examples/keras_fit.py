"""Trains a Keras model through fusejit: KERAS_BACKEND=torch python examples/keras_fit.py"""

import keras
import numpy as np

import fusejit.torch

keras.utils.set_random_seed(0)
x = np.random.standard_normal((4000, 2)).astype(np.float32)
y = np.linalg.norm(x, axis=1, keepdims=True) < 1.2

model = keras.Sequential(
    [
        keras.Input((2,)),
        keras.layers.Dense(64, activation="relu"),
        keras.layers.Dropout(0.1),
        keras.layers.Dense(1, activation="sigmoid"),
    ]
)
model.compile(keras.optimizers.Adam(0.01), "binary_crossentropy", metrics=["accuracy"])
fusejit.torch.accelerate_keras(model)

history = model.fit(x, y, batch_size=100, epochs=5, validation_split=0.2, verbose=0)
print(f"validation accuracy {history.history['val_accuracy'][-1]:.3f}")
print(fusejit.torch.report())
