"""What happens to an alarm after detection: its life-cycle, and how it reaches people."""
