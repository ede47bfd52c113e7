"""Simulated program landscapes, and the tools that search them."""
