"""Reading, examining and analysing: in this process for a standalone owner, and in a sandbox for hosted uploads."""
