package store

// MessagesBefore returns the last n messages at a place whose Seq is below
// before, newest first.
func (tx *Tx) MessagesBefore(channel, thread string, before int64, n int) ([]Message, error) {
	return all(tx, messageFields, selectMessage+`WHERE channel = $1 AND thread = $2 AND seq < $3 AND type <> 'ignored'
		ORDER BY seq DESC LIMIT $4 + 0`, channel, thread, before, n)
}

// CountReplies counts the messages in the thread under m.
func (tx *Tx) CountReplies(m Message) (int, error) {
	return one(tx, column[int], `SELECT COUNT(*) FROM messages WHERE channel = $1 AND thread = $2 AND type <> 'ignored'`, m.Channel, m.ID)
}

// FirstResponse returns the first post that follows from a message.
func (tx *Tx) FirstResponse(id string) (Message, error) {
	return one(tx, messageFields, selectMessage+`WHERE seq > (SELECT seq FROM messages WHERE id = $1) AND cause = $1 ORDER BY seq LIMIT 1`, id)
}

// RequestPost returns the first post that asks for an approval.
func (tx *Tx) RequestPost(code string) (Message, error) {
	return one(tx, messageFields, selectMessage+`WHERE approval = $1 AND approval <> '' ORDER BY seq LIMIT 1`, code)
}

// ApprovalsOf lists a session's requests, oldest first.
func (tx *Tx) ApprovalsOf(session string) ([]Approval, error) {
	return all(tx, approvalFields, selectApproval+`WHERE session = $1 ORDER BY seq`, session)
}

// SessionsCausedBy lists the sessions that follow from a message, oldest first.
func (tx *Tx) SessionsCausedBy(cause string) ([]Session, error) {
	return all(tx, sessionFields, selectSession+`WHERE cause = $1 ORDER BY seq`, cause)
}

// SessionsOfWork lists a session and those that resumed it, oldest first.
func (tx *Tx) SessionsOfWork(work string) ([]Session, error) {
	return all(tx, sessionFields, selectSession+`WHERE work = $1 ORDER BY seq`, work)
}

// MissionTally is a mission and how many findings it has.
type MissionTally struct {
	Mission
	Findings int
}

// MissionsWithFindings lists n missions, the one with the newest finding first.
func (tx *Tx) MissionsWithFindings(n int) ([]MissionTally, error) {
	fields := func(m *MissionTally) []any { return []any{&m.ID, &m.Objective, &m.Repo, &m.Findings} }
	return all(tx, fields, `SELECT m.id, m.objective, m.repo, f.n FROM missions AS m
		JOIN (SELECT mission, COUNT(*) AS n, MAX(reported) AS newest FROM findings GROUP BY mission) AS f ON f.mission = m.id
		ORDER BY f.newest DESC LIMIT $1 + 0`, n)
}

// DailySpend is what one agent spent on one day.
type DailySpend struct {
	Day, Agent string
	Cost
}

// SpendSince lists the spending from a day on, the latest day first.
func (tx *Tx) SpendSince(day string) ([]DailySpend, error) {
	fields := func(s *DailySpend) []any { return append([]any{&s.Day, &s.Agent}, costFields(&s.Cost)...) }
	return all(tx, fields, `SELECT day, agent, SUM(usd), SUM(notional_usd), SUM(unpriced_tokens) FROM spend
		WHERE day >= $1 GROUP BY day, agent ORDER BY day DESC, agent`, day)
}
