store: shelf
environments:
  plain: {python: "3.11", packages: ["numpy==2.2.6"]}
cases:
  line: {recipe: line.py, writers: {stored: "*"}, readers: plain}
