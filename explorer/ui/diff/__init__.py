"""The diff pane, which is `pane.DiffPane`, and its parts."""
