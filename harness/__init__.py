"""Measure, explain and grade LLM output drift."""
