environments:
  main: {requirements: requirements.txt, ref: main}
  branch: {requirements: requirements.txt}
cases:
  churn: {model: churn.joblib, inputs: sample.csv, writers: main, readers: branch}
