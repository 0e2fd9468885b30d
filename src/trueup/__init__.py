"""trueup: a declarative orchestrator for OpenStack."""
