store: shelf
environments:
  plain: {python: "3.11", packages: ["pandas==2.2.3"]}
cases:
  rule: {code: rules.py, writers: {stored: "*"}, readers: plain}
