package server

import (
	"context"
	"strings"
)

// The settings that a fix mentions, or that limit the server's figures. No others are read, so none that is
// secret is stored.
const (
	mysqlSettings = `thread_handling thread_pool_size thread_pool_max_threads thread_pool_stall_limit extra_port
		default_storage_engine innodb_buffer_pool_size aria_pagecache_buffer_size key_buffer_size myisam_use_mmap
		innodb_flush_log_at_trx_commit sync_binlog idle_transaction_timeout wait_timeout net_write_timeout
		performance_schema performance_schema_digests_size performance_schema_max_digest_length max_digest_length`
	postgresSettings = `shared_buffers synchronous_commit idle_in_transaction_session_timeout
		pg_stat_statements.max pg_stat_statements.track pg_stat_statements.track_planning`
)

func (mysqlEngine) settings(ctx context.Context, ask asker) (map[string]string, error) {
	return byName(ask(ctx, "SHOW GLOBAL VARIABLES WHERE variable_name IN "+nameList(mysqlSettings)))
}

func (postgresEngine) settings(ctx context.Context, ask asker) (map[string]string, error) {
	return byName(ask(ctx, "SELECT name AS variable_name, current_setting(name) AS value FROM pg_settings WHERE name IN "+nameList(postgresSettings)))
}

func nameList(names string) string { return "('" + strings.Join(strings.Fields(names), "', '") + "')" }

func byName(rows []row, err error) (map[string]string, error) {
	settings := map[string]string{}
	for _, r := range rows {
		settings[r["variable_name"]] = r["value"]
	}
	return settings, err
}
