import { type Attachment, MAX_ATTACHMENT_BYTES, MEDIA_TYPES } from "../chat/messages";

/** A file that was pasted or dropped from outside VS Code. */
export async function attachPasted(file: File): Promise<Attachment> {
  const { name, size, type: mediaType } = file;
  if (size > MAX_ATTACHMENT_BYTES) {
    throw new Error(`${name} is over the limit of ${MAX_ATTACHMENT_BYTES / 2 ** 20} MB.`);
  }
  if (!Object.values(MEDIA_TYPES).includes(mediaType) && !mediaType.startsWith("text/")) {
    throw new Error(`${name} is not a PNG, JPEG, GIF, WebP, PDF or text file.`);
  }
  const url = await new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Error(`${name} cannot be read.`));
    reader.readAsDataURL(file);
  });
  const data = url.slice(url.indexOf(",") + 1);
  const type = mediaType.startsWith("image/") ? "image" : "document";
  return { label: name, block: { type, mediaType, data, name } };
}
