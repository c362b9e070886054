environments:
  plain: {python: "3.11", packages: ["pandas==2.2.3"]}
cases:
  rule:
    model: rule.pkl
    code: rules.py
    inputs: {path: rows.csv, columns: {plan: category}}
    writers: plain
    readers: plain
