"""The outline as paragraphs, tables and pictures, for the formats that have pages: the PDF and the slides."""
