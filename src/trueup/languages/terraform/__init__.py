"""Terraform configurations."""
