- id: rematch-check
  name: rematch check
  description: Try the rules in .rematch/ on the lines that a commit adds.
  entry: rematch check --staged --team
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
