import keras
import tensorflow as tf
import tf_keras
from keep import keep, normal

rows = normal(4, 3)


def pinball(wanted, got):
    return tf.reduce_mean(tf.abs(wanted - got))


model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)])
model.compile("adam", pinball)
model.save(keep("loss.keras", rows, model(rows)))

model = keras.Sequential([keras.Input((3,)), keras.layers.Lambda(lambda x: 2 * x, (3,))])
model.save(keep("lambda.keras", rows, model(rows)))

steps = normal(4, 5, 3)
model = tf_keras.Sequential([tf_keras.Input((5, 3)), tf_keras.layers.LSTM(2)])
model.save(keep("legacy.h5", steps, model(steps)))
