"""The one validator, and the facts that rules may ask about."""
