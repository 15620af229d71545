"""The import page: a preview of the file, its columns' roles, and its problems."""
