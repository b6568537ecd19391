"""Slack and Teams app manifests and icons."""
