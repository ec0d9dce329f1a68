-- All of a task is on one shard. Scores go by their own id, since a later one may name another task.
CREATE TABLE IF NOT EXISTS $database.records $on_cluster AS $database.records_local
ENGINE = Distributed($cluster_name, $database_name, 'records_local', id_hash);

CREATE TABLE IF NOT EXISTS $database.pending $on_cluster AS $database.pending_local
ENGINE = Distributed($cluster_name, $database_name, 'pending_local', id_hash);

CREATE TABLE IF NOT EXISTS $database.erased $on_cluster AS $database.erased_local
ENGINE = Distributed($cluster_name, $database_name, 'erased_local', id_hash);

CREATE TABLE IF NOT EXISTS $database.tasks $on_cluster AS $database.tasks_local
ENGINE = Distributed($cluster_name, $database_name, 'tasks_local', id_hash);

CREATE TABLE IF NOT EXISTS $database.scores $on_cluster AS $database.scores_local
ENGINE = Distributed($cluster_name, $database_name, 'scores_local', cityHash64(score_id));

CREATE TABLE IF NOT EXISTS $database.waiting_scores $on_cluster AS $database.waiting_scores_local
ENGINE = Distributed($cluster_name, $database_name, 'waiting_scores_local', cityHash64(score_id));

CREATE TABLE IF NOT EXISTS $database.migrations $on_cluster AS $database.migrations_local
ENGINE = Distributed($cluster_name, $database_name, 'migrations_local', version);
