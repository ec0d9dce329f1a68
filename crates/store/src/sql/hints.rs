//! The parts of a `WHERE` that a store can apply before it hands over rows.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use wakeline_model::Text;

use crate::query::{Comparison, Hint, Test};

/// A store compares numbers as floats, which are exact up to here.
const MAX_EXACT: i64 = 1 << 53;

/// Every row that meets `filter` meets the hint.
pub(super) fn hint(filter: &Expr) -> Option<Hint> {
    let (column, test) = match filter {
        Expr::InList(list) if !list.negated => {
            (&list.expr, Test::OneOf(list.list.iter().map(text).collect::<Option<_>>()?))
        }
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
            return match (hint(left)?, hint(right)?) {
                (Hint { column, test: Test::OneOf(some) }, Hint { column: same, test: Test::OneOf(more) }) => {
                    (column == same).then(|| Hint { column, test: Test::OneOf([some, more].concat()) })
                }
                _ => None,
            };
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match text(right) {
            Some(text) => (left, (*op == Operator::Eq).then(|| Test::OneOf(vec![text]))?),
            None => (left, Test::Compare(comparison(*op)?, number(right)?)),
        },
        _ => return None,
    };
    Some(Hint { column: column.try_as_col()?.name.clone(), test })
}

fn comparison(operator: Operator) -> Option<Comparison> {
    Some(match operator {
        Operator::Lt => Comparison::Below,
        Operator::LtEq => Comparison::AtMost,
        Operator::Eq => Comparison::Equal,
        Operator::GtEq => Comparison::AtLeast,
        Operator::Gt => Comparison::Above,
        _ => return None,
    })
}

fn text(literal: &Expr) -> Option<Text> {
    Some(literal.as_literal()?.try_as_str()??.into())
}

fn number(literal: &Expr) -> Option<f64> {
    match *literal.as_literal()? {
        ScalarValue::Float64(number) => number.filter(|number| number.is_finite()),
        ScalarValue::Int32(number) => number.map(f64::from),
        ScalarValue::Int64(number) | ScalarValue::TimestampMicrosecond(number, _) => {
            number.filter(|number| (-MAX_EXACT..MAX_EXACT).contains(number)).map(|number| number as f64)
        }
        _ => None,
    }
}
