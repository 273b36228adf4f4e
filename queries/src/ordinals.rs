//! Works around a limit of DataFusion: it cannot plan `SELECT a, sum(b) / 2 … GROUP BY 1 ORDER BY 2` unless the second
//! column has an alias.

use std::ops::ControlFlow;

use datafusion::error::DataFusionError;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{Expr, Ident, OrderByKind, Query, SelectItem, SetExpr, VisitMut, VisitorMut};

pub fn is_order_by_error(error: &DataFusionError) -> bool {
    error.to_string().contains("Column in ORDER BY must be in GROUP BY")
}

/// Gives an alias to each computed column that `ORDER BY` refers to by number. The alias is the expression's own text.
pub fn name_ordered_columns(mut statement: Statement) -> Statement {
    if let Statement::Statement(inner) = &mut statement {
        let _ = inner.visit(&mut OrderedColumnNamer);
    }
    statement
}

struct OrderedColumnNamer;

impl VisitorMut for OrderedColumnNamer {
    type Break = ();

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        if let (SetExpr::Select(select), Some(OrderByKind::Expressions(keys))) =
            (&mut *query.body, query.order_by.as_ref().map(|order| &order.kind))
        {
            for (number, item) in (1..).zip(&mut select.projection) {
                if let SelectItem::UnnamedExpr(expr) = item
                    && !matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_))
                    && keys.iter().any(|key| key.expr.to_string().parse() == Ok(number))
                {
                    *item = SelectItem::ExprWithAlias {
                        alias: Ident::with_quote('"', expr.to_string()),
                        expr: expr.clone(),
                    };
                }
            }
        }
        ControlFlow::Continue(())
    }
}
