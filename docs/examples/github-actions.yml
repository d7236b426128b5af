# Save as .github/workflows/plan.yml. The image is the one that you built from the Dockerfile.
name: plan
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
  pull-requests: write
jobs:
  plan:
    runs-on: ubuntu-latest
    container:
      image: registry.example.com/varroa-gitops:0.1.0
      options: --user 1001
    steps:
      # For a pull request this is the merge commit, whose first parent is the base.
      - uses: actions/checkout@v5
        with: {fetch-depth: 2}
      - if: github.event_name == 'pull_request'
        run: varroa-gitops plan --base HEAD^1 --comment
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
      # On the main branch this is the check that requireChecks can name: "plan".
      - if: github.event_name == 'push'
        run: varroa-gitops check --format github
