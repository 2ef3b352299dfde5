"""What every layer uses: errors, deadlines, files, text and redaction."""
