"""The admission webhook. It answers from memory, with the same rules as `varroa-gitops check`."""
