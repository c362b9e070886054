import numpy as np
import tensorflow as tf
from keep import keep, normal
from tensorflow import keras


class Doubled(keras.layers.Layer):
    def call(self, x):
        return 2 * x


def skeleton():
    layers = keras.layers
    return keras.Sequential(
        [
            keras.Input((8, 8, 1), name="images"),
            layers.Conv2D(2, 3),
            layers.BatchNormalization(),
            layers.Flatten(),
            layers.Dense(3),
        ]
    )


class Served(tf.Module):
    def __init__(self):
        self.weight = tf.Variable(normal(5, 3))

    @tf.function(input_signature=[tf.TensorSpec([None, 5]), tf.TensorSpec([None, 3])])
    def score(self, rows, shift):
        return {"scores": rows @ self.weight - shift}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def measure(self, words):
        return {"lengths": tf.strings.length(words)}


def lite(name, converter, images):
    content = converter.convert()
    interpreter = tf.lite.Interpreter(model_content=content)
    interpreter.allocate_tensors()
    call = interpreter.get_signature_runner()
    ((key, details),) = call.get_input_details().items()
    scale, zero = details["quantization"]
    fed = np.clip(np.round(images / scale) + zero, -128, 127).astype("int8") if scale else images
    with open(keep(name, images, call(**{key: fed})), "wb") as file:
        file.write(content)


if __name__ == "__main__":
    keras.utils.set_random_seed(0)
    images, model = normal(4, 8, 8, 1), skeleton()
    model.compile("adam", keras.losses.MeanSquaredError())
    model.fit(images, normal(4, 3), verbose=0)
    answer = model(images).numpy()
    model.save(keep("keras-archive.keras", images, answer))
    model.save(keep("keras-hdf5.h5", images, answer))
    model.export(keep("keras-exported", images, answer))
    model.save_weights(keep("only.weights.h5", images, answer))

    custom = keras.Sequential([keras.Input((8, 8, 1)), keras.layers.Dense(3), Doubled()])
    custom.save(keep("custom.keras", images, custom(images).numpy()))

    served, given = Served(), {"shift": normal(4, 3), "rows": normal(4, 5)}
    keep("words", np.array(["a", "bb", "ccc"]), {"lengths": np.array([1, 2, 3], "int32")})
    signatures = {"serving_default": served.score, "measure": served.measure}
    tf.saved_model.save(served, keep("served", given, served.score(**given)), signatures)

    converter = tf.lite.TFLiteConverter.from_saved_model("models/keras-exported")
    lite("lite-float.tflite", converter, images)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([normal(1, 8, 8, 1)] for _ in range(20))
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    lite("lite-int8.tflite", converter, images)
