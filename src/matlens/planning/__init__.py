"""What to make next: candidate spaces, goals and screening."""
