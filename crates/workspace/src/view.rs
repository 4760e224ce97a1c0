//! Shows the model an image or a page of a PDF. The file is read inside the sandbox, so any path there will do.

use knowhow_chat::{ToolError, one_line};
use knowhow_model::{Blob, Image, Part};
use knowhow_sandbox::{Command, Output, Sandbox};

/// It prints a line of text, and then the image. `pypdfium2` comes with `pdfplumber`.
pub(crate) const SCRIPT: &str = r#"
[ -f "$FILE" ] || { echo "There is no such file."; exit 1; }
head -c 5 < "$FILE" | grep -q '^%PDF-' || { echo "The image:"; exec cat < "$FILE"; }
exec python -W ignore - "$FILE" "$PAGE" <<'END'
import sys, pypdfium2
pdf, number = pypdfium2.PdfDocument(sys.argv[1]), int(sys.argv[2])
if number > len(pdf): sys.exit(f"Its last page is {len(pdf)}.")
print(f"Page {number} of {len(pdf)}:", flush=True)
page = pdf[number - 1]
page.render(scale=1500 / max(page.get_size())).to_pil().save(sys.stdout.buffer, "PNG")
END
"#;
/// The most that a tool's result may hold.
const IMAGE_BYTES: u64 = 16 << 20;

pub(crate) async fn show(
    sandbox: &dyn Sandbox,
    mut command: Command,
    path: &str,
    page: &str,
    result: &knowhow_chat::Output,
) -> Result<String, ToolError> {
    let page: u32 = if page.is_empty() { Ok(1) } else { page.parse() }
        .map_err(|_| "The page is a whole number, counted from 1.")?;
    command
        .variables
        .extend([("FILE".to_owned(), path.to_owned()), ("PAGE".to_owned(), page.max(1).to_string())]);
    command.limits.output = IMAGE_BYTES;
    let mut printed = Vec::new();
    let mut collect = |output: Output<'_>| match output {
        Output::Printed(bytes) => printed.extend_from_slice(bytes),
        Output::Progress(line) => result.progress(format!("{line}\n")),
    };
    let outcome = sandbox.run(command, &mut collect).await?;
    let refusal = |cause: &str| format!("{:?} can't be shown. {cause}", one_line(path, 200));
    if outcome.exit_code != 0 {
        let last_line =
            || one_line(String::from_utf8_lossy(&printed).lines().last().unwrap_or_default(), 300);
        return Err(
            refusal(&outcome.limit.map_or_else(last_line, |limit| format!("It reached {limit}."))).into()
        );
    }
    let mut parts = printed.splitn(2, |byte| *byte == b'\n');
    let (caption, bytes) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let format = image::guess_format(bytes).ok();
    let image = format.and_then(|format| Image::from_blob(Blob::new(format.to_mime_type(), bytes)));
    let image = image
        .ok_or_else(|| refusal("It isn't a PNG, JPEG, GIF, WebP or PDF. Read or convert it with bash."))?;
    result.attach(Part::Image(image))?;
    Ok(one_line(&String::from_utf8_lossy(caption), 100))
}
