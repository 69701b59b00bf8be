package sqltool_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/tools/sqltool"
)

func ExampleAttach() {
	dir, _ := os.MkdirTemp("", "shop")
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "shop.db")
	if err := createSQLite(path, "create table sales(region, total); insert into sales values ('north', 12.5), ('south', 8)"); err != nil {
		log.Fatal(err)
	}

	db := &sqltool.DB{Source: path}
	defer db.Close()
	type Report struct {
		Region string `json:"region"`
	}
	report := &estribo.Func[Report, estribo.Content]{Name: "get_sales_report"}
	if err := sqltool.Attach(report, db, "select region, total from sales where region = :region"); err != nil {
		log.Fatal(err)
	}

	// An agent would list it among its Tools.
	result, err := report.Run(context.Background(), Report{Region: "north"})
	fmt.Println(result.Text, err)
	// Output: [{"region":"north","total":12.5}] <nil>
}
