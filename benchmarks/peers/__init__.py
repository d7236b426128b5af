"""Webhooks to compare ours with."""
