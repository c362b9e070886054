store: shelf
environments:
  plain: {python: "3.11", packages: ["pandas==2.2.3"]}
defaults: {code: rules.py, readers: plain}
cases:
  rule: {model: rule.pkl, inputs: rows.csv, writers: [plain, {stored: "*"}]}
