package jobs

import (
	"context"
	"database/sql"

	"github.com/riverqueue/river/riverdriver"
)

// belled is River's SQLite driver, told of new jobs in process. The driver's own
// way is to poll a table, which costs an idle hub more than all else that it does.
type belled struct {
	riverdriver.Driver[*sql.Tx]
	bell bell
}

func (d belled) GetListener(*riverdriver.GetListenenerParams) riverdriver.Listener { return d.bell }
func (belled) SupportsListenNotify() bool                                          { return false }

// bell has the hub look for jobs. It may ring inside the transaction that adds
// one, because that look needs the one connection which the transaction holds.
type bell chan struct{}

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

func (b bell) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case <-b:
		return &riverdriver.Notification{Topic: "river_insert", Payload: `{"queue":"` + queueOf("") + `"}`}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (bell) Close(context.Context) error            { return nil }
func (bell) Connect(context.Context) error          { return nil }
func (bell) Listen(context.Context, string) error   { return nil }
func (bell) Unlisten(context.Context, string) error { return nil }
func (bell) Ping(context.Context) error             { return nil }
func (bell) Schema() string                         { return "" }
func (bell) SetAfterConnectExec(string)             {}
