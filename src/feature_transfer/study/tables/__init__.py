"""The tidy tables: joining jobs into them, reading them back, and showing them as pages."""
