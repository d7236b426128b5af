"""From a bundle's files to pod templates, jobs and pipeline templates."""
