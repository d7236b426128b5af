- id: varroa-gitops
  name: varroa-gitops check
  description: Checks the Teams and bundles of a config repo.
  entry: varroa-gitops check
  language: python
  # Deleting a file can break a bundle, and pre-commit does not count a deletion as a change.
  always_run: true
  pass_filenames: false
