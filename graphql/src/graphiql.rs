//! The page on which to try the API.

use actix_web::Responder;
use actix_web::web::Html;

pub async fn page() -> impl Responder {
    Html::new(include_str!("graphiql.html"))
}
