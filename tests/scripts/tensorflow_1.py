import os

import tensorflow as tf
from keep import keep, normal

images = normal(4, 8, 8, 1)
with tf.Session() as session:
    x = tf.placeholder(tf.float32, [None, 8, 8, 1], "x")
    labels = tf.placeholder(tf.float32, [None, 3], "labels")
    hidden = tf.identity(tf.layers.flatten(tf.layers.conv2d(x, 2, 3)), "hidden")
    y = tf.nn.softmax(tf.layers.dense(hidden, 3), name="y")
    train = tf.train.AdamOptimizer(0.01).minimize(tf.losses.mean_squared_error(labels, y))
    session.run(tf.global_variables_initializer())
    session.run(train, {x: images, labels: normal(4, 3)})
    answer, features = session.run([y, hidden], {x: images})

    frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
    with open(keep("frozen.pb", {"x": images}, {"y": answer}), "wb") as file:
        file.write(frozen.SerializeToString())

    folder = keep("checkpoint", {"x:0": images}, {"y": answer, "hidden": features})
    tf.train.Saver().save(session, os.path.join(folder, "model.ckpt"), global_step=100)

    builder = tf.saved_model.Builder(keep("served", {"images": images}, {"scores": answer}))
    keep("features", {"images": images}, {"features": features})
    scores = tf.saved_model.predict_signature_def({"images": x}, {"scores": y})
    embed = tf.saved_model.predict_signature_def({"images": x}, {"features": hidden})
    builder.add_meta_graph_and_variables(session, ["serve"], {"serving_default": scores})
    builder.add_meta_graph(["serve", "search"], {"serving_default": scores, "embed": embed})
    builder.save()

    with open(keep("lite.tflite", images, answer), "wb") as file:
        file.write(tf.lite.TFLiteConverter.from_session(session, [x], [y]).convert())

with tf.Graph().as_default():
    model = tf.keras.Sequential([tf.keras.layers.Dense(3, input_shape=(5,))])
    rows = normal(4, 5)
    model.save(keep("dense.h5", rows, model.predict(rows)))
