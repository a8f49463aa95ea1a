export { imageMeta } from 'image-meta';
