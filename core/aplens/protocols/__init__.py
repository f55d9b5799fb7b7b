"""An evaluator as data: its rules, their words, and the real evaluators."""
