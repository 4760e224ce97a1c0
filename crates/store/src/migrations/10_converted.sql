-- The `.rs` file of this name runs before this.
DROP INDEX messages_by_source;
