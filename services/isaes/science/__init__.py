"""From a folder to datasets and expectations, then analyses, findings and a verdict. Holds no state."""
