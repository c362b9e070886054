# Each case is saved by its writers, then loaded and run by its readers. Try it: crossload run

environments:
  scikit-learn:
    versions: ["1.6.1", "1.7.2"]
  # What you deploy, as you pin it:
  # production:
  #   requirements: requirements.txt

cases:
  # A recipe trains a small model in each writer.
  classifier:
    recipe: classifier.py
    formats: [joblib]
    writers: scikit-learn
    readers: scikit-learn

  # A model that you already have. Its writer is where it is known to be right.
  # churn:
  #   model: models/churn.joblib
  #   inputs: samples/churn.csv
  #   writers: production
  #   readers: scikit-learn-1.7.2
