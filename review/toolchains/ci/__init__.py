"""What a project's own CI says about testing it. The files are read as data, and nothing here runs them."""
