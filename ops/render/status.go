package render

import (
	"fmt"

	"wake/ops/terminal"
	"wake/schemas/report"
)

// Status shows the log's state, and a row for each machine.
func Status(page *terminal.Page, s *report.Status) {
	page.Linef("Leader    %s", s.Leader)
	page.Linef("Replicas  %d", s.Replicas)
	page.Linef("Head      %d", s.Head)
	page.Line()
	rows := [][]terminal.Span{headings("NAME", "ROLE", "LINK", "LAG", "DISK")}
	for _, m := range s.Members {
		link, lag, disk := terminal.Red.Text("down"), "-", "-"
		if m.Connected {
			link = terminal.Green.Text("up")
		}
		if m.Lag != nil {
			lag = fmt.Sprint(*m.Lag)
		}
		if d := m.Disk; d != nil {
			disk = fmt.Sprintf("log %s, projections %s, %s free of %s", byteSize(d.LogBytes), byteSize(d.ProjectionBytes), byteSize(d.FreeBytes), byteSize(d.TotalBytes))
		}
		rows = append(rows, []terminal.Span{{Text: m.Name}, {Text: string(m.Role)}, link, {Text: lag}, {Text: disk}})
	}
	page.Table("", rows)
	for _, m := range s.Members {
		if m.Problem != "" {
			page.Linef("%s is no replica: %s", m.Name, m.Problem)
		}
	}
}

func byteSize(bytes int64) string {
	amount, units := float64(bytes)/1024, "KMGTPE"
	for amount >= 1024 {
		amount, units = amount/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", amount, units[0])
}
