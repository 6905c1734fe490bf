"""Generated analyses: the job that runs one, and the judgement of what comes back."""
