"""The kinds, their names and their labels. CRDs and reference docs are generated from here."""
