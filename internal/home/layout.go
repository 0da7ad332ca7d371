package home

// The entries of a home folder, apart from locks and from store.SQLiteFile. For each
// entry, repos.Hidden decides whether tools reach it, the backup decides whether it is
// saved, and the doctor checks who else may read it.
const (
	SettingsFile   = "config.yml"
	IdentitiesFile = "identities.yml"
	ChannelsFile   = "channels.yml"
	sessionsFile   = "sessions.yml"
	handbookDir    = "handbook"

	KeysDir        = "keys"
	ConsoleKeyFile = "console.key"
	RelayFile      = "relay.db"
	TranscriptsDir = "transcripts"
	MirrorsDir     = "mirrors"
	WorkDir        = "work"
	CacheDir       = "cache"
)

// ConfigFiles returns the names of the four YAML files.
func ConfigFiles() []string {
	return []string{SettingsFile, IdentitiesFile, ChannelsFile, sessionsFile}
}
